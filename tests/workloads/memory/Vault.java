import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.zip.Deflater;

/**
 * Keeps a secret in every kind of heap value that a walk passes. The secret is the first line of the input,
 * so it is in no class file and no argument. Each later line is a number of accounts to add.
 */
public class Vault {
    static final class Account {
        final String holder;
        final char[] password;
        final byte[] statement = new byte[2000];
        final long card = 4111111111111111L;

        Account(String secret) {
            holder = secret;
            password = secret.toCharArray();
            ByteBuffer.wrap(statement).put(secret.getBytes(StandardCharsets.UTF_8));
        }
    }

    static final class Ledger { final Map<String, Account> accounts = new HashMap<>(); }

    static final Ledger LEDGER = new Ledger();
    static final List<Object> RESOURCES = new ArrayList<>();
    static final ThreadLocal<Object> CURRENT = new ThreadLocal<>();

    public static void main(String[] args) throws Exception {
        System.out.println("READY");
        Scanner input = new Scanner(System.in);
        String secret = input.nextLine();
        byte[] bytes = secret.getBytes(StandardCharsets.UTF_8);
        CURRENT.set(new IllegalStateException(secret));
        for (int i = 0; i < 30; i++) {
            Deflater deflater = new Deflater();
            deflater.setInput(bytes);
            RESOURCES.add(deflater);
            RESOURCES.add(ByteBuffer.allocateDirect(100_000).put(bytes));
            RESOURCES.add(new RandomAccessFile(secret + i, "rw"));
        }
        while (input.hasNextLine()) {
            for (int left = Integer.parseInt(input.nextLine()); left > 0; left--)
                LEDGER.accounts.put(secret + LEDGER.accounts.size(), new Account(secret + left));
            System.gc();
            System.out.println("ACCOUNTS " + LEDGER.accounts.size());
        }
    }
}
